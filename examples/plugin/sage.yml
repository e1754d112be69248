skills:
  - path: kit/skills/*
    cases: "{skill}/evals/evals.json"
runner: claude-code
policy: {mode: no-harm}
