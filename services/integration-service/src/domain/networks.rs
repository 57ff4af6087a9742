//! Where a webhook may be sent. A tenant chooses the URL, so it must not lead into the
//! installation's own network.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
    sync::LazyLock,
};

use ipnet::IpNet;
use url::{Host, Url};

const LONGEST_URL: usize = 2000;

/// IANA's special-purpose blocks, multicast, and the address at which Azure's hosts serve their
/// guests. Of IPv6 only 2000::/3 is global.
static NOT_PUBLIC: LazyLock<Networks> = LazyLock::new(|| {
    "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 168.63.129.16, 169.254.0.0/16, 172.16.0.0/12, 192.0.0.0/24,
     192.0.2.0/24, 192.88.99.0/24, 192.168.0.0/16, 198.18.0.0/15, 198.51.100.0/24, 203.0.113.0/24, 224.0.0.0/3,
     ::/3, 4000::/2, 8000::/1, 2001::/23, 2001:db8::/32, 2002::/16, 3fff::/20"
        .parse()
        .expect("a list of blocks")
});

/// As a setting: the networks in which an endpoint may be private, or plain HTTP.
#[derive(Clone, Debug)]
pub struct Networks(Vec<IpNet>);

impl FromStr for Networks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let block = |entry: &str| {
            let block = entry
                .parse()
                .or_else(|_| entry.parse::<IpAddr>().map(IpNet::from));
            block.map_err(|_| {
                format!("`{entry}` is not a CIDR block such as 10.1.0.0/16, or an address")
            })
        };
        text.split(',')
            .map(str::trim)
            .filter(|entry| !entry.is_empty())
            .map(block)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// The IPv4 address that a mapped or a NAT64 address leads to, or else the address itself.
fn destination(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

impl Networks {
    pub const RULE: &str =
        "an endpoint must be HTTPS on a public address, unless it is in WEBHOOK_ALLOWED_NETWORKS";

    fn has(&self, address: IpAddr) -> bool {
        self.0.iter().any(|block| block.contains(&address))
    }

    pub fn permits(&self, address: IpAddr, is_https: bool) -> bool {
        let address = destination(address);
        self.has(address) || (is_https && !NOT_PUBLIC.has(address))
    }

    /// Refuses what can be refused without looking a name up. A name's addresses are checked at
    /// each connection.
    pub fn check(&self, text: &str) -> Result<Url, &'static str> {
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("must be a URL that starts with https://")?;
        if url.as_str().len() > LONGEST_URL {
            return Err("must be at most 2000 characters");
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err("must hold no user name or password; check the signature instead");
        }
        let is_https = url.scheme() == "https";
        let permits = |address: IpAddr| self.permits(address, is_https);
        let is_permitted = match url.host() {
            Some(Host::Ipv4(address)) => permits(address.into()),
            Some(Host::Ipv6(address)) => permits(address.into()),
            Some(Host::Domain(name))
                if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") =>
            {
                permits(Ipv4Addr::LOCALHOST.into()) || permits(Ipv6Addr::LOCALHOST.into())
            }
            _ => is_https || !self.0.is_empty(),
        };
        if is_permitted {
            Ok(url)
        } else {
            Err(Self::RULE)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Networks;

    fn permits(allowed: &str, address: &str) -> [bool; 2] {
        [true, false].map(|is_https| {
            allowed
                .parse::<Networks>()
                .unwrap()
                .permits(address.parse().unwrap(), is_https)
        })
    }

    #[test]
    fn by_default_only_https_to_a_public_address_is_permitted() {
        let inner = "0.0.0.0 10.255.0.1 100.64.0.1 100.100.100.200 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.0 172.31.255.255
            192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:169.254.169.254
            64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1 2002:7f00:1:: fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for address in inner.split_whitespace() {
            assert_eq!(permits("", address), [false, false], "{address}");
        }
        let public = "9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2a00::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1";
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
        assert!(
            ["10.0.0.0/33", "intranet", "10.0.0.0/8;10.1.0.0/16"]
                .iter()
                .all(|bad| bad.parse::<Networks>().is_err())
        );
    }

    #[test]
    fn no_spelling_of_an_inner_address_is_saved() {
        let networks: Networks = "".parse().unwrap();
        let bad = "https://127.1/ https://2130706433/ https://0x7f.0.0.1/ https://0177.0.0.1/ https://[::ffff:7f00:1]/ https://0/
            https://LOCALHOST./ https://a.localhost/ https://①②⑦.0.0.1/ http://example.com/ https://a:b@example.com/
            https://example.com@10.0.0.1/ ftp://example.com/ file:///etc/hosts example.com";
        for url in bad.split_whitespace() {
            assert!(networks.check(url).is_err(), "{url}");
        }
        assert_eq!(
            networks
                .check(" HTTPS://Example.com/in?to=1 ")
                .unwrap()
                .as_str(),
            "https://example.com/in?to=1"
        );
    }
}
