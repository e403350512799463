#!/bin/sh
# Writes app/app.tar, as `docker save` would: the image lab.invalid/app:1, whose one file holds $BUILD.
mkdir -p app making
cd making || exit
echo "$BUILD" >build
tar -cf layer.tar build
layer=$(sha256sum <layer.tar | cut -c 1-64)
printf '{"architecture":"amd64","os":"linux","rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' "$layer" >config
config=$(sha256sum <config | cut -c 1-64).json
mv config "$config"
printf '[{"Config":"%s","RepoTags":["lab.invalid/app:1"],"Layers":["layer.tar"]}]' "$config" >manifest.json
tar -cf ../app/app.tar manifest.json "$config" layer.tar
