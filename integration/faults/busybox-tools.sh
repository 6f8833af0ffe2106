# The runner is uploaded and started where sh and the basic tools are BusyBox's.
on 1 'apt-get install -qq busybox-static >/dev/null
  for tool in head cat gzip wc find mv chmod mkdir touch uname id; do ln -s /bin/busybox /usr/local/bin/$tool; done
  ln -sf busybox /bin/sh'
works 1 deploy
works 1 root --become
on 2 'rm /usr/bin/gzip'
works 2 deploy
