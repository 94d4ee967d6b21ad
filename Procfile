web: exec gatekeeper web --host "${HOST:-0.0.0.0}"
worker: exec gatekeeper worker
