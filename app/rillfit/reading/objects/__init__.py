"""JSON and NDJSON, parsed and read as rows."""
