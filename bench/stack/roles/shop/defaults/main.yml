shop_home: /opt/shop
shop_settings: {currency: EUR, workers: 4}
