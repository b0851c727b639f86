from factloom.cli.main import main

main()
