from parley_mcp.main import main

main()
