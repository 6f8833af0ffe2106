# shellcheck shell=bash
# Source this, and cargo links Debian's OpenSSL into tine, so that the user's machine needs none.
OPENSSL_LIB_DIR=$(pkg-config --variable=libdir openssl)
export OPENSSL_STATIC=1 OPENSSL_LIB_DIR OPENSSL_INCLUDE_DIR=/usr/include
