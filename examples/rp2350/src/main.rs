//! Prints rvjit's self-test and benchmark on the RISC-V cores of an RP2350, each time that a terminal
//! opens its USB serial port. `cargo run --release` flashes it. It has not been run on silicon.

#![no_std]
#![no_main]

use core::fmt;

use rp235x_hal::block::ImageDef;
use rp235x_hal::usb::UsbBus;
use rp235x_hal::{Timer, Watchdog, clocks, pac};
use rvjit::{CodeMemory, Target};
use usb_device::UsbError;
use usb_device::bus::UsbBusAllocator;
use usb_device::device::{UsbDevice, UsbDeviceBuilder, UsbVidPid};
use usbd_serial::{SerialPort, USB_CLASS_CDC};

/// The crystal of the Pico 2.
const CRYSTAL_HZ: u32 = 12_000_000;
/// The identifiers that pid.codes sets aside for tests.
const USB_ID: UsbVidPid = UsbVidPid(0x1209, 0x0001);

#[unsafe(link_section = ".start_block")]
#[used]
static IMAGE_DEFINITION: ImageDef = ImageDef::secure_exe();

core::arch::global_asm!(".section .boot, \"ax\"", "j _start");

struct Console<'a> {
    device: UsbDevice<'a, UsbBus>,
    port: SerialPort<'a, UsbBus>,
}

impl Console<'_> {
    /// Serves the bus, and says whether a terminal is there.
    fn is_open(&mut self) -> bool {
        self.device.poll(&mut [&mut self.port]);
        self.port.dtr()
    }

    /// Returns once the bytes have left, so that a fault cannot lose the lines before it.
    fn send(&mut self, mut bytes: &[u8]) -> fmt::Result {
        while self.is_open() {
            match self.port.write(bytes) {
                Ok(sent) => bytes = &bytes[sent..],
                Err(UsbError::WouldBlock) => {}
                Err(_) => break,
            }
            if bytes.is_empty() && self.port.flush().is_ok() {
                return Ok(());
            }
        }
        Err(fmt::Error)
    }
}

impl fmt::Write for Console<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().try_for_each(|byte| match byte {
            b'\n' => self.send(b"\r\n"),
            _ => self.send(&[byte]),
        })
    }
}

#[rp235x_hal::entry]
fn main() -> ! {
    let mut chip = pac::Peripherals::take().unwrap();
    let clocks = clocks::init_clocks_and_plls(
        CRYSTAL_HZ,
        chip.XOSC,
        chip.CLOCKS,
        chip.PLL_SYS,
        chip.PLL_USB,
        &mut chip.RESETS,
        &mut Watchdog::new(chip.WATCHDOG),
    )
    .unwrap();
    let timer = Timer::new_timer0(chip.TIMER0, &mut chip.RESETS, &clocks);
    let bus = UsbBus::new(chip.USB, chip.USB_DPRAM, clocks.usb_clock, true, &mut chip.RESETS);
    let bus = UsbBusAllocator::new(bus);
    let port = SerialPort::new(&bus);
    let device = UsbDeviceBuilder::new(&bus, USB_ID).device_class(USB_CLASS_CDC);
    let mut console = Console { device: device.max_packet_size_0(64).unwrap().build(), port };

    let microseconds = || timer.get_counter().ticks();
    let mut code = [0; rvjit_self_test::CODE_BYTES];
    loop {
        while !console.is_open() {}
        // SAFETY: the stack is in SRAM, which has no cache and which the core can fetch from.
        let memory = unsafe { CodeMemory::executable(&mut code, &rvjit::fence_i) };
        // SAFETY: the target is this chip.
        unsafe { rvjit_self_test::run(Target::RP2350, memory, &microseconds, &mut console) };
        while console.is_open() {}
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    rp235x_hal::halt()
}
