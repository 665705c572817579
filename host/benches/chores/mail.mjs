// The mail servers behind a webmail app: Dovecot for IMAP, and an SMTP server that delivers nothing. Both listen on loopback.

import { appendFileSync } from "node:fs";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { readSettingLines } from "./files.mjs";
import { listenOnLoopback } from "./processes.mjs";

/**
 * @import { Site } from "./site.mjs"
 * @import { Row } from "./tables.mjs"
 */

const DELIVERIES = "deliveries.txt";
const ONLY_KNOWN_DOMAIN = "example.test";

/** @type {(site: Site) => { imap: number, smtp: number }} */
export const mailPortsOf = (site) => ({ imap: site.sparePorts[0], smtp: site.sparePorts[1] });

/** @type {(site: Site, words: string[], input?: string) => Promise<string>} */
export const runDoveadm = (site, words, input) => site.run(["doveadm", "-c", join(site.data, "dovecot.conf"), ...words], { input });

/**
 * Dovecot refuses to read mail as root, so root lends the mail to `nobody`.
 * @type {(site: Site, user: string, password: string) => Promise<void>}
 */
export async function createMailbox(site, user, password) {
  const isRoot = userInfo().uid === 0;
  const owner = isRoot ? "nobody" : userInfo().username;
  const group = (await site.run(["id", "--group", "--name", owner])).trim();
  const unprivileged = `default_login_user = ${owner}\ndefault_internal_user = ${owner}\ndefault_internal_group = ${group}`;
  site.write(DELIVERIES, "");
  site.write("accounts", `${user}:{PLAIN}${password}\n`);
  site.write("mail/.keep", "");
  site.write(
    "dovecot.conf",
    `${isRoot ? "" : unprivileged}
    protocols = imap
    listen = 127.0.0.1
    ssl = no
    base_dir = ${site.data}/dovecot
    state_dir = ${site.data}/dovecot
    log_path = /dev/stderr
    mail_location = maildir:${site.data}/mail/%u
    passdb {
      driver = passwd-file
      args = ${site.data}/accounts
    }
    userdb {
      driver = static
      args = uid=${owner} gid=${group} home=${site.data}/mail
    }
    service anvil {
      chroot =
    }
    service imap-login {
      chroot =
      inet_listener imap {
        port = ${mailPortsOf(site).imap}
      }
    }\n`,
  );
  await site.run(["chown", "--recursive", owner, "mail"]);
}

/** @type {(site: Site, socket: import("node:net").Socket) => void} */
function answerSmtp(site, socket) {
  /** @type {string[]} */
  const recipients = [];
  let isInMessage = false;
  /** @type {(line: string) => string | undefined} */
  function answer(line) {
    if (isInMessage) {
      if (line !== ".") return undefined;
      isInMessage = false;
      for (const recipient of recipients.splice(0)) appendFileSync(join(site.data, DELIVERIES), `${recipient}\n`);
      return "250 Accepted";
    }
    const recipient = line.match(/^RCPT TO:<(.*)>/i)?.[1];
    if (recipient && !recipient.endsWith(`@${ONLY_KNOWN_DOMAIN}`)) return "550 There is no such mailbox";
    if (recipient) recipients.push(recipient);
    if (/^QUIT/i.test(line)) return "221 Bye";
    isInMessage = /^DATA/i.test(line);
    return isInMessage ? "354 Go on" : "250 OK";
  }
  socket.write("220 Ready\r\n");
  const lines = createInterface({ input: socket, crlfDelay: Infinity }).on("error", () => socket.destroy());
  lines.on("line", (line) => {
    const reply = answer(line);
    if (reply) socket.write(`${reply}\r\n`);
  });
}

/** @type {(site: Site, user: string) => Promise<void>} */
export async function startMailServers(site, user) {
  await site.serve(["dovecot", "-F", "-c", join(site.data, "dovecot.conf")], () => runDoveadm(site, ["mailbox", "list", "-u", user]));
  const smtp = createServer((socket) => answerSmtp(site, socket));
  await listenOnLoopback(smtp, mailPortsOf(site).smtp);
  site.onStop(() => smtp.close());
}

/**
 * Whether a message has been read is left out, since looking at it changes that.
 * @type {(site: Site, user: string) => Promise<Record<string, Row[]>>}
 */
export async function readMailbox(site, user) {
  const folders = await runDoveadm(site, ["mailbox", "list", "-u", user]);
  /** @type {Row[]} */
  const messages = JSON.parse(await runDoveadm(site, ["-f", "json", "fetch", "-u", user, "mailbox flags hdr.subject body", "all"]));
  return {
    folders: folders.trim().split("\n").map((folder) => ({ folder })),
    messages: messages.map((message) => ({
      folder: message.mailbox,
      subject: message["hdr.subject"],
      text: message.body.trim(),
      flags: message.flags.replace(/\\(Seen|Recent)/g, "").trim(),
    })),
    deliveries: readSettingLines(join(site.data, DELIVERIES)).map((recipient) => ({ recipient })),
  };
}
