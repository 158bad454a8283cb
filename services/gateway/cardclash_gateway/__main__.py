from cardclash_gateway.main import main

main()
