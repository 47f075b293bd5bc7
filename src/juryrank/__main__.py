from juryrank.cli import main

main()
