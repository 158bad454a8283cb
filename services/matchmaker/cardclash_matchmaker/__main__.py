from cardclash_matchmaker.main import main

main()
