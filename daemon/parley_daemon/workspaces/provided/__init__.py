"""What a copy gets besides the files that git tracks: installed packages, and the output of earlier builds."""
