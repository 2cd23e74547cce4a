from exactattn.cli import main

main()
