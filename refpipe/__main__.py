from refpipe.cli.main import main

main()
