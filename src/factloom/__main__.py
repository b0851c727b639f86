from factloom.commands.cli.main import main

main()
