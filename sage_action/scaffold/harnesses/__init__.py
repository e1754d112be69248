"""One recipe for each harness whose suites `init` recognises."""
