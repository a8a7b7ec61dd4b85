from thetastream.cli import main

main()
