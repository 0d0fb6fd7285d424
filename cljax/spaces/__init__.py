"""All geometry: where a walker lives, starts and moves."""
