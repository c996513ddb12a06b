from refpipe.cli.start import main

main()
