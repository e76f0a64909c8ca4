-- The receipt of an idempotency key, or ''. ARGV: the key, and its seconds.
return receipt_of(ARGV[1], ARGV[2]) or ''
