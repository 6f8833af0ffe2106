# A reply that is malformed, oversized or nested without end fails its host alone, and cannot drive the terminal.
stand_in 1
probe
for reply in 'b"\xff" * 64' 'frame(b"\x09")' 'done(b"not JSON")' 'done(b"[" * 1_000_000)' 'frame(b"\x02\x01x")' \
  'done(b"{\"failed\": true, \"msg\": \"\\u001b]0;title\\u0007\"}")'; do
  on 1 'cat >/var/tmp/reply' <<<"$reply"
  run '2|4'
  recap 1 ok=0
  recap 2 ok=2
  not grep -a $'\e' last
done
