from evigate.cli import main

main()
