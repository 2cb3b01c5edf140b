from sentilab.tui.cli import main

main(prog_name="sentilab")
