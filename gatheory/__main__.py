from gatheory.cli import main

raise SystemExit(main())
