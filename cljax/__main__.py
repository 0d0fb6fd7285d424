from cljax.cli.start import main

main()
