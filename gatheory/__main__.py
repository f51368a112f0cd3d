from gatheory.cli import start

raise SystemExit(start())
