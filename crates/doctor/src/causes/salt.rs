//! Salt minions and masters.

causes! {
    SALT_MASTER_KEY_CHANGED "salt-master-key-changed" {
        meaning: "The Salt master presents another key than the minion has cached.",
        check: "Compare `salt-key -F master` with the fingerprint of /etc/salt/pki/minion/minion_master.pub.",
        fix(Trust): "If the master's key is the right one, move minion_master.pub aside and restart the minion.",
        signs: [
            "the master key has changed",
            "salt master & public key did not authenticate",
            "payload signature did not validate | does not match the authenticating masters key",
            "salt | sign_in & invalid signature",
        ],
    }
    SALT_MASTER_KEY_CACHE_CORRUPT "salt-master-key-cache-corrupt" {
        meaning: "The minion's copy of the master's key is empty or damaged.",
        check: "/etc/salt/pki/minion/minion_master.pub is not a whole PEM key.",
        fix(Trust): "Replace it with a verified copy of master.pub and restart the minion.",
        signs: ["invalid master key", "rsa key format is not supported", "salt | minion_master.pub & could not deserialize key | unable to load pem | invalidkeyerror | no start line"],
    }
    SALT_MINION_KEY_DENIED "salt-minion-key-denied" {
        meaning: "The master already has another key for this minion's id: the minion was rebuilt or cloned.",
        check: "`salt-key -L` lists the id as both accepted and denied.",
        fix(Trust): "Compare fingerprints, delete the old key, restart the minion and accept the new one.",
        signs: [
            "the public keys did not match | keys in pending did not match",
            "has rejected this minions public key",
            "minions_denied",
        ],
    }
    SALT_MINION_KEY_REJECTED "salt-minion-key-rejected" {
        meaning: "Someone rejected this minion's key on the master.",
        check: "`salt-key -L` lists the id as rejected.",
        fix(Trust): "Find out why; then run `salt-key -a ID --include-rejected`.",
        signs: ["has rejected this minions public key", "public key rejected for", "salt-minion & status=77"],
    }
    SALT_MINION_KEY_PENDING "salt-minion-key-pending" {
        meaning: "The minion's key is waiting to be accepted.",
        check: "`salt-key -L` lists the id as unaccepted.",
        fix(Trust): "Compare fingerprints, then run `salt-key -a ID`.",
        signs: ["has cached the public key for this node | has the minion key been accepted | waiting for minion key to be accepted", "authentication failed from host & pending"],
    }
    SALT_CRYPTO_LIBRARY_BROKEN "salt-crypto-library-broken" {
        meaning: "Salt's Python cannot load its cryptography library.",
        check: "Run `salt-call --versions-report`.",
        fix(Disruptive): "Reinstall the library, or use Salt's onedir packages.",
        signs: [
            "no module named crypto | no module named m2crypto",
            "nameerror & name rsa | name aes | name pkcs1 | name serialization | name hashes | name cryptography",
            "unable to locate openssl libcrypto | cannot load native module crypto",
            "importerror | oserror | attributeerror & libcrypto | cryptography | m2crypto | cryptodome",
            "importerror | modulenotfounderror & pkcs1 | name aes | name rsa | named random | crypto.",
            "libcrypto & failed to load | cannot open shared object | not found",
        ],
    }
    SALT_MASTER_UNRESOLVABLE "salt-master-unresolvable" {
        meaning: "The minion cannot resolve its master's name, which is `salt` unless set.",
        check: "Run `getent hosts NAME` on the minion.",
        fix(Safe): "Set `master` in the minion's configuration, or add the name to DNS or /etc/hosts.",
        signs: [
            "master hostname & not found",
            "dns lookup & of & failed & salt | connection check",
            "master address & could not be resolved",
            "no master could be resolved",
            "salt & name or service not known | temporary failure in name resolution | unable to resolve",
        ],
    }
    SALT_MASTER_UNREACHABLE "salt-master-unreachable" {
        meaning: "The minion cannot connect to its master.",
        check: "See whether salt-master runs, and whether its ports 4505 and 4506 are open to the minion.",
        fix(Safe): "Start the master, or open both ports in the firewalls between the two.",
        signs: [
            "attempt to authenticate with the salt master failed with timeout",
            "saltreqtimeouterror | no master could be reached",
            "unable to connect to the salt master publisher",
        ],
    }
    SALT_MINION_ID_SHARED "salt-minion-id-shared" {
        meaning: "Two machines are minions of one master under the same id.",
        check: "`salt ID grains.get ipv4` is answered by another machine, or by two.",
        fix(Disruptive): "Give one another `id`. If it is a clone, also delete its /etc/salt/minion_id, minion.pem and minion.pub. Restart it and accept its key.",
    }
    SALT_ORPHAN_PROCESS "salt-orphan-process" {
        meaning: "A salt-minion or salt-master runs outside its service, which can neither stop it nor start beside it.",
        check: "Compare `ps -ef` with the service's status and its pid file.",
        fix(Disruptive): "Stop exactly those processes, and start the service.",
    }
}
