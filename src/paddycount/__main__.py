from paddycount.cli.main import main

main()
