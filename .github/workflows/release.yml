name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  # Tests run in a job of their own, far from the signing key and the token that can write.
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - run: make test

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false # nothing that another run wrote goes into a release
      - uses: sigstore/cosign-installer@v4.0.0
        with:
          cosign-release: v3.0.4
      - name: Derive the public key that blitz update will trust
        run: cosign public-key --key env://COSIGN_PRIVATE_KEY >"$RUNNER_TEMP/cosign.pub"
        env:
          COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
      - run: make dist VERSION="${GITHUB_REF_NAME#v}" RELEASE_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases" RELEASE_KEY="$RUNNER_TEMP/cosign.pub"
      - name: Sign
        run: ci/release/sign.sh dist "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases"
        env:
          COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
      - name: Publish
        run: |
          prerelease=false
          if [[ $GITHUB_REF_NAME == *-* ]]; then prerelease=true; fi
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --prerelease="$prerelease"
        env:
          GH_TOKEN: ${{ github.token }}
