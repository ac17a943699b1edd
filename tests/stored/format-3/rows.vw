1 |a p |b u:3
-1 |a q |b v
