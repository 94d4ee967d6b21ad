web: gatekeeper web --host "${HOST:-0.0.0.0}"
worker: gatekeeper worker
