from cardclash_wallet.main import main

main()
