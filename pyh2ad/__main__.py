from pyh2ad.cli import main

main()
