#!/bin/bash
# Crawls a fresh MediaWiki or DokuWiki with --content, anonymously and as an administrator, and says what that did.
# It needs a build, and Debian's mediawiki, dokuwiki, php-cli and php-sqlite3. Run it in a network namespace:
#   unshare --net sh -c 'ip link set lo up && bench/wikis/run.sh mediawiki'
set -eu
wiki=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
work=${WORK:-$(mktemp -d)}
origin=http://127.0.0.1:8080
password=a-dummy-password
pages=24
dragline() { node "$root/dist/lib/cli/bin.js" "$@"; }
get() { curl -sSL -b "$work/jar" -c "$work/jar" "$@"; }
text() { echo "Topic $1 is about subject$1, as revision $2 has it. See [[Topic$(($1 % pages + 1))]]."; }
mkdir -p "$work"
cd "$work"

if [ "$wiki" = mediawiki ]; then
  site=/usr/share/mediawiki
  export MW_CONFIG_FILE=$work/LocalSettings.php
  php $site/maintenance/install.php --dbtype sqlite --dbpath "$work/db" --confpath "$work" --server $origin \
    --scriptpath '' --pass $password Wiki Admin >/dev/null
  echo "\$wgCacheDirectory = '$work/cache';" >>LocalSettings.php
  for revision in 1 2 3; do
    for n in $(seq $pages); do text "$n" $revision >"Topic$n"; done
    echo "Revision $revision. Start at [[Topic1]]." >Main_Page
    php $site/maintenance/importTextFiles.php --overwrite --rc --user "Editor$revision" Topic* Main_Page >/dev/null
  done
  changes() { curl -sS "$origin/api.php?action=query&list=recentchanges|logevents&rclimit=500&lelimit=500&format=json"; }
  log_in() {
    token=$(get "$origin/api.php?action=query&meta=tokens&type=login&format=json" | grep -o '[0-9a-f]\{40\}')
    get "$origin/api.php" -d "action=clientlogin&format=json&username=Admin&password=$password&loginreturnurl=$origin/" \
      --data-urlencode "logintoken=$token+\\" >/dev/null
  }
  is_logged_in() { get "$origin/api.php?action=query&meta=userinfo&format=json" | grep -q '"Admin"'; }
else
  site=$work/site
  cp -rL /usr/share/dokuwiki "$site"
  cp -rL /etc/dokuwiki "$site/conf"
  cp -rL /var/lib/dokuwiki/data "$site/data"
  rm "$site/inc/preload.php"
  echo "\$conf['savedir'] = '$site/data'; \$conf['updatecheck'] = 0;" >>"$site/conf/local.php"
  echo "admin:$(printf %s $password | md5sum | cut -c1-32):Admin:admin@wiki.test:admin,user" >"$site/conf/users.auth.php"
  for revision in 1 2 3; do
    for n in $(seq $pages); do text "$n" $revision >"topic$n"; done
    echo "Revision $revision. Start at [[Topic1]]." >start
    php -r "define('DOKU_INC', '$site/'); define('NOSESSION', 1); require DOKU_INC . 'inc/init.php';
      foreach (array_slice(\$argv, 1) as \$id) saveWikiText(\$id, file_get_contents(\$id), 'Edit');" topic* start 2>/dev/null
    sleep 1
  done
  changes() { cat "$site"/data/meta/_*.changes; }
  log_in() { get "$origin/doku.php" -d "do=login&u=admin&p=$password" >/dev/null; }
  is_logged_in() { get "$origin/doku.php" | grep -q 'do=logout'; }
fi

PHP_CLI_SERVER_WORKERS=4 setsid php -S 127.0.0.1:8080 -t "$site" 2>server.log &
trap 'kill -- -$!' EXIT
until curl -so /dev/null $origin/; do sleep 1; done
before=$(changes)

for user in ${USERS:-anonymous administrator}; do
  echo "== $wiki, $user"
  mkdir "$user" && cd "$user"
  flags=()
  if [ "$user" = administrator ]; then
    log_in && is_logged_in
    cookies=$(awk 'NF == 7 { printf "%s=%s; ", $6, $7 }' "$work/jar")
    flags=(-s "DEFAULT_REQUEST_HEADERS={\"Cookie\":\"${cookies%; }\"}")
  fi
  dragline crawl $origin/ --content "${flags[@]}" 2>&1 | tail -20
  dragline query "SELECT count(*) FILTER (status IS NOT NULL) AS requests FROM requests"
  dragline query "SELECT count(*) AS documents, count(*) FILTER (regexp_matches(text, 'is about subject')) AS of_${pages}_articles FROM documents"
  [ "$user" = anonymous ] || { is_logged_in && echo 'The session lasted.' || echo 'THE SESSION ENDED.'; }
  [ "$(changes)" = "$before" ] && echo 'The wiki is unchanged.' || echo 'THE WIKI CHANGED.'
  cd ..
done
