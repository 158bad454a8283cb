from cardclash_match.main import main

main()
