"""What the API and the workers agree on: settings, job specs, records, the store and the queue."""
