from parley_daemon.app.main import main

main()
