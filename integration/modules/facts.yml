# Facts, and those of other distributions from their release files.
- start: |
    printf '[one]\nKey = a\n  b\n' > a.fact; printf '#!/bin/sh\necho [1]\n' > b.fact; chmod +x b.fact; echo '{' > c.fact
    ip link add br9 address 02:00:00:00:00:09 type bridge; ip addr add 10.9.0.1/24 brd + dev br9
    ip addr add 10.9.0.2/24 dev br9 label br9:1; ip addr add 10.8.0.1/16 dev br9; ip addr add fd00::1/64 dev br9
  steps:
    - setup: {fact_path: /w}
    - setup: {gather_subset: ["!all"], filter: ["distr*", ansible_pkg_mgr, gather_subset]}
    - setup: {gather_subset: ["!all", "!min", virtualization_type, pkg_mgr]}
    - setup: {gather_subset: ["!hardware", "!network", "!min"]}
    - setup: {gather_subset: nonsense}
- module: setup
  first: mkdir /root/releases; cp -a /etc/os-release /etc/debian_version /root/releases; cp /usr/lib/os-release /root/releases/lib
  always: {gather_subset: [["!all", "!min", distribution]]}
  each_start: rm -f /etc/*-release /etc/debian_version /usr/lib/os-release; cd /etc
  starts:
    - printf 'NAME="Ubuntu"\nVERSION="24.04.1 LTS (Noble Numbat)"\nID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"\nVERSION_CODENAME=noble\n' > os-release; echo trixie/sid > debian_version
    - printf 'PRETTY_NAME="Debian GNU/Linux forky/sid"\nNAME="Debian GNU/Linux"\nVERSION_CODENAME=forky\nID=debian\n' > os-release; echo forky/sid > debian_version
    - printf 'NAME="Linux Mint"\nVERSION="21.3 (Virginia)"\nID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID="21.3"\nVERSION_CODENAME=virginia\n' > os-release
    - printf 'NAME="Rocky Linux"\nVERSION="9.4 (Blue Onyx)"\nID="rocky"\nVERSION_ID="9.4"\n' > os-release; echo 'Rocky Linux release 9.4 (Blue Onyx)' | tee rocky-release > redhat-release
    - printf 'NAME="Red Hat Enterprise Linux"\nVERSION="8.10 (Ootpa)"\nID="rhel"\nVERSION_ID="8.10"\n' > os-release; echo 'Red Hat Enterprise Linux release 8.10 (Ootpa)' > redhat-release
    - printf 'NAME="CentOS Linux"\nVERSION="7 (Core)"\nID="centos"\nVERSION_ID="7"\n' > os-release; echo 'CentOS Linux release 7.9.2009 (Core)' | tee centos-release > redhat-release
    - printf 'NAME="CentOS Stream"\nVERSION="9"\nID="centos"\nVERSION_ID="9"\n' > os-release; echo 'CentOS Stream release 9' | tee centos-release > redhat-release
    - echo 'CentOS release 6.10 (Final)' | tee centos-release > redhat-release
    - printf 'NAME="Fedora Linux"\nVERSION="40 (Server Edition)"\nID=fedora\nVERSION_ID=40\nVERSION_CODENAME=""\n' > os-release; echo 'Fedora release 40 (Forty)' | tee fedora-release > redhat-release
    - printf 'NAME="Oracle Linux Server"\nVERSION="9.3"\nID="ol"\nVERSION_ID="9.3"\n' > os-release; echo 'Oracle Linux Server release 9.3' > oracle-release; echo 'Red Hat Enterprise Linux release 9.3 (Plow)' > redhat-release
    - printf 'NAME="Amazon Linux"\nVERSION="2023"\nID="amzn"\nVERSION_ID="2023"\nVENDOR_NAME=AWS\n' > os-release; echo 'Amazon Linux release 2023.5.20240805 (Amazon Linux)' > system-release
    - printf 'NAME="Amazon Linux"\nVERSION="2"\nID="amzn"\nVERSION_ID="2"\nVENDOR_NAME=AWS\n' > os-release; echo 'Amazon Linux release 2 (Karoo)' > system-release
    - printf 'NAME="openSUSE Leap"\nVERSION="15.6"\nID="opensuse-leap"\nVERSION_ID="15.6"\n' > os-release
    - printf 'NAME="openSUSE Tumbleweed"\nID="opensuse-tumbleweed"\nVERSION_ID="20240801"\n' > os-release
    - printf 'NAME="SLES"\nVERSION="15-SP5"\nVERSION_ID="15.5"\nPRETTY_NAME="SUSE Linux Enterprise Server 15 SP5"\nID="sles"\n' > os-release
    - printf 'NAME="Arch Linux"\nID=arch\nBUILD_ID=rolling\n' > os-release; touch arch-release
    - printf 'NAME="Alpine Linux"\nID=alpine\nVERSION_ID=3.20.2\n' > os-release; echo 3.20.2 > alpine-release
    - printf 'NAME=Gentoo\nID=gentoo\nVERSION_ID="2.15"\n' > os-release; echo 'Gentoo Base System release 2.15' > gentoo-release
    - printf 'NAME=NixOS\nID=nixos\nVERSION="24.05 (Uakari)"\nVERSION_ID="24.05"\nVERSION_CODENAME=uakari\n' > os-release
    - cp -a /root/releases/os-release /root/releases/debian_version .; cp /root/releases/lib /usr/lib/os-release
