from vetmark._cli import main

main()
