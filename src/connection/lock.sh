# Holds a host's lock for as long as its standard input is open and alive. It runs as the user who logs in.
#
# tine sends this text to the shell's standard input, after these variables:
#   marker          what starts each line for tine
#   run, holder     the run's id, and a sentence about it for whoever is refused
#   parent, name    the lock's folder; any user can lock a folder, and the kernel lets go when its holder dies
#   python          the interpreter that the host is configured with
# shellcheck shell=dash disable=SC2154
exec 2>&1

[ -n "$parent" ] || for parent in /run/lock /dev/shm /tmp; do [ -k "$parent" ] && break; done
folder=$parent/$name state=unlocked note='' waiter=''

# A note counts only while its writer has it locked.
read_note() {
  for file in "$folder"/holder.*; do
    [ -f "$file" ] && ! flock -ns 7 7<"$file" && head -c 1000 "$file" && return
  done
  return 1
}

# The holder may not have written its note yet.
find_rival() {
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    flock -n 9 && return
    read_note 2>/dev/null && return
    sleep 0.1
  done
  echo "unknown another process holds $folder"
}

take() {
  exec 9<"$folder"
  rival=$(find_rival)
  case $rival in
  '') ;;
  # This run holds it under another of the host's names, and may let go of that first.
  "$run "*) flock 9 >/dev/null 2>&1 & waiter=$! ;;
  *) echo "$marker:busy ${rival#* }" && exit ;;
  esac
  state=locked
  note=$(mktemp "$folder/holder.XXXXXX") || return
  exec 8<"$note"
  printf '%s %s\n' "$run" "$holder" >"$note" && chmod 644 "$note" && flock 8
}

# A controller that vanishes closes no connection, so its silence must end the lock too.
if command -v timeout >/dev/null; then
  is_asked() { [ -n "$(timeout 120 head -n 1 8<&- 9<&-)" ]; }
else
  is_asked() { read -r line && [ -n "$line" ]; }
fi

trap 'rm -f "$note"; [ -z "$waiter" ] || kill "$waiter"' EXIT
trap exit HUP INT TERM PIPE
mkdir -m 1777 "$folder" 2>/dev/null
if command -v flock >/dev/null && [ -d "$folder" ] && [ -r "$folder" ] && [ ! -h "$folder" ]; then take; fi

has_python=no
for program in "${python%% *}" python3 python /usr/libexec/platform-python; do
  command -v "$program" >/dev/null && has_python=yes
done
echo "$marker:$state $has_python $(uname -sm)"
while is_asked; do
  if [ -e /run/reboot-required ]; then echo "$marker:reboot"; else echo "$marker:fine"; fi
done
exit
