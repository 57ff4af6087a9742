//! Where a webhook may be sent.
//!
//! A tenant chooses the URL, so it must not lead into the installation's own network. An endpoint
//! must be HTTPS on a public address, unless the operator has allowed its network.
//!
//! The rule is applied twice. [`Networks::check`] judges the URL's text, when it is saved and
//! before it is used. [`Networks::permits`] judges each address that a host name resolves to, at
//! each connection.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
    sync::LazyLock,
};

use ipnet::IpNet;
use url::{Host, Url};

const MAX_URL_BYTES: usize = 2000;

/// The first 96 bits of an IPv6 address that stands for an IPv4 address behind NAT64.
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

/// IANA's special-purpose blocks, multicast, and the address at which Azure's hosts serve their
/// guests. Of IPv6 only 2000::/3 is global.
static NOT_PUBLIC: LazyLock<Networks> = LazyLock::new(|| {
    "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 168.63.129.16, 169.254.0.0/16,
     172.16.0.0/12, 192.0.0.0/24, 192.0.2.0/24, 192.88.99.0/24, 192.168.0.0/16, 198.18.0.0/15,
     198.51.100.0/24, 203.0.113.0/24, 224.0.0.0/3,
     ::/3, 4000::/2, 8000::/1, 2001::/23, 2001:db8::/32, 2002::/16, 3fff::/20"
        .parse()
        .expect("a list of blocks")
});

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Http,
    Https,
}

impl Scheme {
    /// For a URL that [`Networks::check`] has passed.
    pub fn of(url: &Url) -> Self {
        if url.scheme() == "https" {
            Self::Https
        } else {
            Self::Http
        }
    }
}

/// Blocks of addresses. As a setting: those in which an endpoint may be private, or plain HTTP.
#[derive(Clone, Debug)]
pub struct Networks(Vec<IpNet>);

impl FromStr for Networks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entries = text
            .split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty());
        let blocks = entries.map(parse_block).collect::<Result<_, _>>()?;
        Ok(Self(blocks))
    }
}

fn parse_block(entry: &str) -> Result<IpNet, String> {
    if let Ok(block) = entry.parse() {
        return Ok(block);
    }
    match entry.parse::<IpAddr>() {
        Ok(address) => Ok(address.into()),
        Err(_) => Err(format!(
            "`{entry}` is not a CIDR block such as 10.1.0.0/16, or an address"
        )),
    }
}

impl Networks {
    pub const RULE: &str =
        "an endpoint must be HTTPS on a public address, unless it is in WEBHOOK_ALLOWED_NETWORKS";

    pub fn permits(&self, address: IpAddr, scheme: Scheme) -> bool {
        let address = destination(address);
        self.contains(address) || (scheme == Scheme::Https && !NOT_PUBLIC.contains(address))
    }

    /// Refuses what can be refused without looking a name up.
    pub fn check(&self, text: &str) -> Result<Url, &'static str> {
        let url = match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => return Err("must be a URL that starts with https://"),
        };
        if url.as_str().len() > MAX_URL_BYTES {
            return Err("must be at most 2000 characters");
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("must hold no user name or password; check the signature instead");
        }
        if !self.may_permit_host(&url) {
            return Err(Self::RULE);
        }
        Ok(url)
    }

    fn may_permit_host(&self, url: &Url) -> bool {
        let scheme = Scheme::of(url);
        match url.host() {
            Some(Host::Ipv4(address)) => self.permits(address.into(), scheme),
            Some(Host::Ipv6(address)) => self.permits(address.into(), scheme),
            Some(Host::Domain(name)) if is_localhost(name) => {
                self.permits(Ipv4Addr::LOCALHOST.into(), scheme)
                    || self.permits(Ipv6Addr::LOCALHOST.into(), scheme)
            }
            // Plain HTTP to a name can work only if some network is allowed.
            _ => scheme == Scheme::Https || !self.0.is_empty(),
        }
    }

    fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|block| block.contains(&address))
    }
}

/// `localhost`, or any name under it.
fn is_localhost(name: &str) -> bool {
    let last_label = name.trim_end_matches('.').rsplit('.').next();
    last_label == Some("localhost")
}

/// The IPv4 address that a mapped or a NAT64 address leads to, or else the address itself.
fn destination(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments().starts_with(&NAT64_PREFIX) => {
            let last_32_bits = v6.to_bits() as u32;
            Ipv4Addr::from_bits(last_32_bits).into()
        }
        _ => address.to_canonical(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Networks, Scheme};

    /// Whether HTTPS is permitted, and whether plain HTTP is.
    fn permits(allowed: &str, address: &str) -> [bool; 2] {
        let networks: Networks = allowed.parse().unwrap();
        let address = address.parse().unwrap();
        [Scheme::Https, Scheme::Http].map(|scheme| networks.permits(address, scheme))
    }

    #[test]
    fn by_default_only_https_to_a_public_address_is_permitted() {
        let inner = "0.0.0.0 10.255.0.1 100.64.0.1 100.100.100.200 127.9.9.9 168.63.129.16
            169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1
            255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:169.254.169.254
            64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd00:ec2::254
            fe80::1 fec0::1 ff02::1";
        for address in inner.split_whitespace() {
            assert_eq!(permits("", address), [false, false], "{address}");
        }

        let public = "9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
            2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1";
        for address in public.split_whitespace() {
            assert_eq!(permits("", address), [true, false], "{address}");
        }
    }

    #[test]
    fn an_allowed_network_opens_only_itself() {
        let allowed = " 10.1.0.0/16, 127.0.0.1 ,fd00::/8,";
        for address in ["10.1.2.3", "127.0.0.1", "::ffff:10.1.0.1", "fd00::1"] {
            assert_eq!(permits(allowed, address), [true, true], "{address}");
        }
        for address in ["10.2.0.0", "127.0.0.2", "::1"] {
            assert_eq!(permits(allowed, address), [false, false], "{address}");
        }
        assert_eq!(permits("::/0", "::ffff:10.0.0.1"), [false, false]);

        for bad in ["10.0.0.0/33", "intranet", "10.0.0.0/8;10.1.0.0/16"] {
            assert!(bad.parse::<Networks>().is_err(), "{bad}");
        }
    }

    #[test]
    fn no_spelling_of_an_inner_address_is_saved() {
        let networks: Networks = "".parse().unwrap();
        let bad = "https://127.1/ https://2130706433/ https://0x7f.0.0.1/ https://0177.0.0.1/
            https://[::ffff:7f00:1]/ https://0/ https://LOCALHOST./ https://a.localhost/
            https://①②⑦.0.0.1/ http://example.com/ https://a:b@example.com/
            https://example.com@10.0.0.1/ ftp://example.com/ file:///etc/hosts example.com";
        for url in bad.split_whitespace() {
            assert!(networks.check(url).is_err(), "{url}");
        }

        let url = networks.check(" HTTPS://Example.com/in?to=1 ").unwrap();
        assert_eq!(url.as_str(), "https://example.com/in?to=1");
    }
}
