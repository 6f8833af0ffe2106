#!/bin/sh
# Gives a lab host Windows' own PowerShell 7, under Wine: host-setup.sh THIS_FOLDER POWERSHELL_PREFIX
set -e
cat >/usr/local/bin/PowerShell <<END
#!/bin/sh
export WINEDEBUG=-all WINEDLLOVERRIDES=mshtml= POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off
exec wine $2/bin/pwsh.exe "\$@" 2>/dev/null
END
chmod +x /usr/local/bin/PowerShell

useradd -m win
runuser -u win -- env -C /home/win HOME=/home/win WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= \
  sh -ec 'wineboot -i; wine reg add "HKCU\Software\Wine" /v Version /d win10 /f; wineserver -w' >&2

systemd-run -q -u wsman -p User=win -p WorkingDirectory=/home/win python3 "$1/wsman"
timeout 30 sh -c 'until ss -Hltn sport 5985 | grep -q .; do sleep 0.1; done'
