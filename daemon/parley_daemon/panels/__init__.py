"""Jobs made of jobs: several agents asked at once, meetings and reviews."""
