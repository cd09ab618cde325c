//! smoltcp: a TCP connection over an Ethernet loopback, with ARP and checksums.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::vec;
use rvjit_bench_rust::{Random, digest};
use smoltcp::iface::{Config, Interface, SocketSet};
use smoltcp::phy::{Loopback, Medium};
use smoltcp::socket::tcp::{Socket, SocketBuffer};
use smoltcp::time::Instant;
use smoltcp::wire::{EthernetAddress, IpAddress, IpCidr};

const ADDRESS: IpAddress = IpAddress::v4(127, 0, 0, 1);
const PORT: u16 = 1883;
const MESSAGES: usize = 200;

#[unsafe(no_mangle)]
extern "C" fn run() -> u32 {
    let mut device = Loopback::new(Medium::Ethernet);
    let config = Config::new(EthernetAddress([2, 0, 0, 0, 0, 1]).into());
    let mut interface = Interface::new(config, &mut device, Instant::ZERO);
    interface.update_ip_addrs(|addresses| addresses.push(IpCidr::new(ADDRESS, 8)).unwrap());
    let mut sockets = SocketSet::new(vec![]);
    let buffer = || SocketBuffer::new(vec![0; 1024]);
    let [server, client] = [(); 2].map(|()| sockets.add(Socket::new(buffer(), buffer())));
    sockets.get_mut::<Socket>(server).listen(PORT).unwrap();
    sockets.get_mut::<Socket>(client).connect(interface.context(), (ADDRESS, PORT), 50000).unwrap();

    let mut random = Random::default();
    let text = random.text(256);
    let (mut sum, mut received, mut now) = (0, 0, 0);
    while received < MESSAGES {
        now += 20;
        interface.poll(Instant::from_millis(now), &mut device, &mut sockets);
        let client = sockets.get_mut::<Socket>(client);
        if client.can_send() {
            client.send_slice(&text[..1 + random.number() as usize % 255]).unwrap();
        }
        let server = sockets.get_mut::<Socket>(server);
        if server.can_recv() {
            sum = server.recv(|bytes| (bytes.len(), digest(sum, bytes))).unwrap();
            received += 1;
        }
    }
    sum
}
