from parley_daemon.main import main

main()
