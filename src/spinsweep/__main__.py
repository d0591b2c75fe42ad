from spinsweep.cli import main

main()
