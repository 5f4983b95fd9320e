from gofish_app.cli import main

main()
