from cardclash_cli.main import main

main()
