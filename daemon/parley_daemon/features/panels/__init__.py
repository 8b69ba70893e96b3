"""Jobs made of jobs: several agents asked at once, and meetings."""
