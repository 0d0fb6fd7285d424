from cljax.cli.main import main

main()
